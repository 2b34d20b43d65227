//! Puts the question of a remote rollout's wave. Whoever decides first, here or on the run's page, decides.

use std::time::{Duration, Instant};

use craton_api::client::PhaseKind;

use super::follow::Follower;
use crate::console::{Answer, Question};
use crate::failure::Outcome;
use crate::operation::WAVE_QUESTION;

const LOOK_INTERVAL: Duration = Duration::from_secs(1);

impl Follower<'_> {
    pub fn decide_wave(&mut self, wave: u64, may_ask: bool) -> Outcome {
        let (remote, shell) = (self.remote, self.remote.shell);
        if !may_ask || !self.run.resource.may("can-apply") {
            shell.console.say(format_args!("Someone who may apply has to approve it at\n{}", remote.page(&self.run)));
            return Ok(());
        }
        let mut next_look = Instant::now();
        let mut is_open = || {
            let is_due = Instant::now() >= next_look;
            next_look = if is_due { Instant::now() + LOOK_INTERVAL } else { next_look };
            // The question stands while the server is away.
            !is_due || remote.client.phase(&self.run, PhaseKind::Apply).map_or(true, |it| it.waiting_wave == Some(wave))
        };
        let title = format!("\nApprove wave {wave}?");
        match (Question { title: &title, detail: WAVE_QUESTION, secret: false }).ask_while(shell, &mut is_open) {
            Ok(Answer::Line(line)) if line.trim_end() == "yes" => {
                match remote.client.approve_wave(&self.run.id, wave) {
                    Err(error) if !error.is_conflict() => {
                        Err(self.failure("Cannot approve the wave", &format!("{error}. It still waits.")))
                    }
                    _ => Ok(()),
                }
            }
            Ok(Answer::Line(_) | Answer::Ended) => self.refresh().and_then(|()| self.stop()).map(drop),
            Ok(Answer::Withdrawn) => {
                shell.console.say("Someone has decided on the server.");
                Ok(())
            }
            Err(_) if shell.interrupt.is_set() => Ok(()),
            Err(error) => Err(error),
        }
    }
}
