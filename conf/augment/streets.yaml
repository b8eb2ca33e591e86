# Scenes with masks. Two views of a target image share the first one's geometry, so `strong` changes only colours.
source: {crop: 0.5, flip: true}
target: {crop: 0.5, flip: true}
strong: {jitter: 0.4, gamma: 0.4, blur: 0.5}
