"""pairloom beside its peers: `python -m benchmarks --help`. Needs Linux.

A cell is one job with one vocabulary on one corpus. Its ratio is the best peer's time over
pairloom's, so above 1 pairloom wins.

- Every measurement is a fresh process, so word caches start cold. A cell's processes load their
  inputs together, then take turns: while one is timed the others are suspended.
- Outputs are hashed. A library whose hash is not the most common one is shown as "differs" and
  does not count. Where pairloom is that library, or fails, the command exits with status 1.
- The median of the runs counts. A peer 1.5 times behind the best peer after one run is not run
  again, nor is the pure-Python reference. A peer is stopped after 5 seconds if it is by then 3
  times behind. Peers that are far behind everywhere run only in a job's first cell, unless
  `--libraries` names them.
- Each peer is called through its fastest interface (encoders.py, trainers.py); where that depends
  on the input, both ways enter, as in `gigatoken/serial`. A batch may stay in the library's own
  container: tokenizers is not charged for joining its encodings into one array.
- Peak memory is the process's VmHWM when the timed work ends, inputs and outputs included.
  "One thread" confines the process to one core.
- Text comes from the second half of each corpus. Tune with `--half first`, so that the published
  figures are on text that the tuning never saw. A job with a size of its own may need both halves.
"""
