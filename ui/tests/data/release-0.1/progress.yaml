version: 1
lessons:
  cse:
    page: 3
    finished: false
  drawpixels:
    page: 0
    finished: true
