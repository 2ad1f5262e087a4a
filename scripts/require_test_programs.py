"""Find or install the programs that only the tests need."""

from config.stack.installing import report
from config.stack.programs import PROMETHEUS, Program

CHROMIUM = Program(
    title="Chromium",
    executables=("chromium", "chromium-browser", "google-chrome"),
    oldest=110,
    apt="chromium",
    brew="chromium",
)

if __name__ == "__main__":
    report(CHROMIUM, PROMETHEUS)
