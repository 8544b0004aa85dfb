#[derive(clap::Args)]
pub struct Core {}

impl Core {
    pub fn execute(self) -> super::Outcome {
        anyhow::bail!("this command is not built yet")
    }
}
