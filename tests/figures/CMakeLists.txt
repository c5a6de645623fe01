# The script that makes the tables and plots of docs/performance.md.
