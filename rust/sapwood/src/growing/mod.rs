//! Grows one tree from many splits. Single trees and forests both use this one grower.

mod applied;
mod best_first;
mod column_draw;
mod grower;
mod limits;
mod node_splitter;
mod on_entries;
mod plan;
mod record;

pub(crate) use grower::Grower;
pub(crate) use limits::Limits;
pub(crate) use plan::Plan;
