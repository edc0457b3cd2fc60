$version: 1
$seed: 0
max_steps: 1
position: [0.5, 0.8125]
radius: 0.75
