# How both point files are read. For one file alone, type first.KEY= or second.KEY=
columns: null # [u,v] by name, [0,2] by position, or all; default: those that hold numbers
ignore: null # columns to leave out
weights: null # the column that holds the points' weights
counts: null # or the column that says how many rows each stands for
header: null # true or false, where the first line could be either
delimiter: null # comma, semicolon, tab, pipe, space, or one ASCII character
decimal: null # point or comma
skip_lines: [] # such as [1,10], counted from 1
encoding: utf-8-sig
array: null # which array of an .npz, .pt or .mat file

first: &as_above
  columns: ${columns}
  ignore: ${ignore}
  weights: ${weights}
  counts: ${counts}
  header: ${header}
  delimiter: ${delimiter}
  decimal: ${decimal}
  skip_lines: ${skip_lines}
  encoding: ${encoding}
  array: ${array}
second: *as_above
