#[derive(clap::Args)]
pub struct Reduce {}

impl Reduce {
    pub fn execute(self) -> super::Outcome {
        anyhow::bail!("this command is not built yet")
    }
}
