"""What sizing saved, in a form that finance can check: control runs, and quantities beside dollars."""
