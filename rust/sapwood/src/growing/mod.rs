//! Grows one tree from many splits. Single trees, forests and boosting all use this one grower.

mod amount;
mod applied;
mod best_first;
mod column_draw;
mod grower;
mod limits;
mod node_splitter;
mod on_entries;
mod on_responses;
mod plan;
mod record;
mod row_partition;

pub use amount::Amount;
pub(crate) use grower::Grower;
pub(crate) use limits::Limits;
pub(crate) use on_responses::max_table_bytes;
pub(crate) use plan::Plan;
pub(crate) use row_partition::{KeyCut, partition_rows};
