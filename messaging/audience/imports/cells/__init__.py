"""Reads one cell as people and spreadsheets spell it. What cannot be read raises `Refusal`."""
