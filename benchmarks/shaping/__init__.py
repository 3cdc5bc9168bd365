"""Shaping: what it saves on public logs, and what the agent costs."""
