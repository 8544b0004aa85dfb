#[derive(clap::Args)]
pub struct JitServer {}

impl JitServer {
    pub fn execute(self) -> super::Outcome {
        anyhow::bail!("this command is not built yet")
    }
}
