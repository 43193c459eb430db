//! The memory that a Linux control group leaves to this process.
//!
//! Past a container's limit the kernel grants an allocation, and kills the process that uses it.

use std::fs;
use std::path::Path;

/// What one version of control groups calls things.
struct Names {
    /// How `/proc/self/cgroup` lists the controller, and its folder in `/sys/fs/cgroup`.
    controller: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// The entries of `memory.stat` that count cached files, which give way to an allocation.
    cache: [&'static str; 2],
}

const VERSIONS: [Names; 2] = [
    Names {
        controller: "",
        limit: "memory.max",
        usage: "memory.current",
        cache: ["active_file", "inactive_file"],
    },
    Names {
        controller: "memory",
        limit: "memory.limit_in_bytes",
        usage: "memory.usage_in_bytes",
        cache: ["total_active_file", "total_inactive_file"],
    },
];

/// The bytes left under the tightest limit, if there is one. `root` is that of the file system.
pub(super) fn free_bytes(root: &Path) -> Option<u64> {
    let memberships = fs::read_to_string(root.join("proc/self/cgroup")).ok()?;
    let free_in_hierarchy = |line: &str| {
        let (controller, group) = line.split_once(':')?.1.split_once(':')?;
        let names = VERSIONS.iter().find(|names| names.controller == controller)?;
        let mount = root.join("sys/fs/cgroup").join(controller);
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        groups.filter_map(|group| free_in_group(&mount.join(group), names)).min()
    };
    memberships.lines().filter_map(free_in_hierarchy).min()
}

fn free_in_group(folder: &Path, names: &Names) -> Option<u64> {
    let read = |name: &str| fs::read_to_string(folder.join(name)).ok();
    let limit: u64 = read(names.limit)?.trim().parse().ok()?;
    let usage: u64 = read(names.usage)?.trim().parse().ok()?;
    let statistics = read("memory.stat").unwrap_or_default();
    let entries = statistics.lines().filter_map(|line| line.split_once(' '));
    let cached = entries.filter(|(name, _)| names.cache.contains(name));
    let cache: u64 = cached.filter_map(|(_, bytes)| bytes.parse::<u64>().ok()).sum();
    Some(limit.saturating_sub(usage.saturating_sub(cache)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn free_with(files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        free_bytes(root.path())
    }

    #[test]
    fn the_tightest_limit_counts_and_cached_files_do_not() {
        let files = [
            ("proc/self/cgroup", "0::/pod/job\n"),
            ("sys/fs/cgroup/pod/job/memory.max", "max\n"),
            ("sys/fs/cgroup/pod/job/memory.current", "100\n"),
            ("sys/fs/cgroup/pod/memory.max", "1000\n"),
            ("sys/fs/cgroup/pod/memory.current", "900\n"),
            ("sys/fs/cgroup/pod/memory.stat", "anon 600\nactive_file 100\ninactive_file 200\n"),
        ];
        assert_eq!(free_with(&files), Some(400));
        assert_eq!(free_with(&files[..3]), None);
        assert_eq!(free_with(&[]), None);
    }

    #[test]
    fn a_version_1_container_sees_its_group_as_the_root() {
        let files = [
            ("proc/self/cgroup", "5:cpu,cpuacct:/docker/1\n4:memory:/docker/1\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n"),
            ("sys/fs/cgroup/memory/memory.usage_in_bytes", "300\n"),
        ];
        assert_eq!(free_with(&files), Some(700));
    }
}
