"""Run models over a recording and write what they find."""
