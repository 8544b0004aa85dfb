#[derive(clap::Args)]
pub struct Test {}
impl Test {
    pub fn execute(self) -> super::Outcome {
        Ok(1)
    }
}
