name: wandb
project: uda-lightning
entity: null
mode: auto # online, offline, or auto: online if you are logged in
tags: []
images: auto # pictures that show the data: true, false, or auto for the public datasets only
model: false # upload model.pt as an artifact
