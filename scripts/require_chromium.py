"""Find or install the browser that the console's tests drive."""

from config.stack.installing import report
from config.stack.programs import Program

CHROMIUM = Program(
    title="Chromium",
    executables=("chromium", "chromium-browser", "google-chrome"),
    oldest=110,
    apt="chromium",
    brew="chromium",
)

if __name__ == "__main__":
    report(CHROMIUM)
