//! The review of a remote plan, from which `why`, `moves` and the other forms of `show` answer.

use craton_api::client::{PhaseKind, Purpose, Run};
use craton_engine::PlanOptions;
use craton_review::Review;

use super::follow::Follower;
use super::{Bookmark, Remote, check_flags, failed, recover};
use crate::failure::{Failure, Outcome};
use crate::flags::{Folding, RunFlags};
use crate::operation::Opened;

impl Remote {
    pub fn saved_review(&self, bookmark: &Bookmark) -> Outcome<Review> {
        self.check_has_reviews()?;
        self.review_of(self.saved_run(bookmark)?)
    }

    /// Of a speculative plan, whose log is not shown.
    pub fn new_review(&self, opened: &Opened, flags: &RunFlags, options: &PlanOptions) -> Outcome<Review> {
        self.check_has_reviews()?;
        if self.workspace.resource.text("engine") != "craton" {
            let detail = "Only Craton can tell the causes of a plan, and this workspace runs another engine.";
            return Err(Failure::new("Not possible in a remote run", detail));
        }
        check_flags(flags.local_only().filter(|flag| !matches!(*flag, "-json" | "-concise")))?;
        let request = self.request(opened, (flags, Folding::default()), options, Purpose::Speculative, false)?;
        recover(opened, flags, false)?;
        let run = self.create(opened, &request)?;
        self.shell.console.alert(&format!("Planning at {}", self.page(&run)));
        self.review_of(run)
    }

    fn check_has_reviews(&self) -> Outcome {
        let detail = "This needs the plan's review, which only a Craton server makes.";
        self.is_craton().then_some(()).ok_or_else(|| Failure::new("Not possible in a remote run", detail))
    }

    fn review_of(&self, run: Run) -> Outcome<Review> {
        let mut follower = Follower::new(self, run, Default::default());
        loop {
            match follower.ask(|client| client.phase(&follower.run, PhaseKind::Plan))? {
                phase if phase.status == "finished" => break,
                phase if phase.has_ended() => {
                    return Err(follower.failure("The plan has not finished", "The reason is in its log."));
                }
                _ => follower.pause()?,
            }
        }
        const TITLE: &str = "Cannot read the plan's review";
        Review::parse(&self.client.review(&follower.run).map_err(failed(TITLE))?)
            .map_err(|it| Failure::sentence(TITLE, it))
    }
}
