"""Flow control on a person's machine: traces, plots, budget search and the demo."""
