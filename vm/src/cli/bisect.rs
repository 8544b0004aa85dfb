#[derive(clap::Args)]
pub struct Bisect {}

impl Bisect {
    pub fn execute(self) -> super::Outcome {
        anyhow::bail!("this command is not built yet")
    }
}
