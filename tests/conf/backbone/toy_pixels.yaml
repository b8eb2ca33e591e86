_target_: toy_pixels.ToyPixels
size: ${data.size}
normalize: symmetric
norm: batch
width: 4
dropout: 0.1
