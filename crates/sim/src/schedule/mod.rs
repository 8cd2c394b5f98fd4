//! Which work-groups are resident, and which wave runs when.

mod batch;
mod crew;
mod dispatcher;
mod policy;
mod worker;

pub(crate) use crew::Crew;
pub(crate) use dispatcher::{Dispatcher, FIRST_INTERNAL_WAVE};
pub(crate) use policy::Policy;
pub(crate) use worker::{Reach, Shift, Worker};
