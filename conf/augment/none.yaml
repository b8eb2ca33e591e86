source: {}
target: {}
strong: {}
