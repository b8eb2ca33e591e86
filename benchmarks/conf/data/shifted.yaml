_target_: benchmarks.shifts.read_shifted
source: svhn
target: mnist # or `same`: half of the source, for no shift
case: plain # or skewed (50:1), missing (half the classes), tiny (100 images), textured
draw: ${seed}
size: 32
channels: 1
