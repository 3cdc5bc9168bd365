"""How far the statement can be trusted, and what reading a bill takes."""
