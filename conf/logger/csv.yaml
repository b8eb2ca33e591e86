# metrics.csv alone.
name: csv
