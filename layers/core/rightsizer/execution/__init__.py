"""The steps of one execution, and what keeps them going when events are lost."""
