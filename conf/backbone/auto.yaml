# Replaced before training by a backbone that suits the images: see docs/your-images.md.
name: auto
