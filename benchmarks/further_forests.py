"""Random forests on six further real tables, beside oneDAL."""

from forests import at_each_level, measure, report_fit, report_trees
from harness import Entry, Race
from layout import Results, Section, mean_lead

TITLE = "Forests on further tables"
WORKLOADS = ("arrivals", "fertility", "hotel", "storms", "loans", "deliveries")
PEERS = ("oneDAL", "scikit-learn")


def races() -> dict[str, Race]:
    return {
        workload: at_each_level(workload)
        | {peer: Entry(measure, (peer, workload)) for peer in PEERS}
        for workload in WORKLOADS
    }


def report(jobs: dict[str, Results]) -> Section:
    section = Section()
    report_fit(section, jobs, PEERS)
    report_trees(section, jobs, PEERS)
    mean = mean_lead(list(section.headlines.values()))
    section.headlines = {"forest fit, mean of six further tables": mean}
    return section
