#[derive(clap::Args)]
pub struct View {}

impl View {
    pub fn execute(self) -> super::Outcome {
        anyhow::bail!("this command is not built yet")
    }
}
