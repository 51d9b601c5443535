% manynets: train thousands of small neural networks at once. docs/matlab.md is the manual.
%
%   build              - Compile the gateway, once.
%   about              - The library's version and instruction set.
%
%   Fleet              - Nets of one shape, each with its own weights.
%   Dataset            - A table for each model.
%   Trainer            - Trains a fleet.
%   Stream, Store      - Train and use more models than fit in memory.
%
%   series, windows, sequences      - How a table is cut into samples.
%   loadFleet, importModel          - Fleets from files.
%   classProbabilities, classLabels - What a classifier's logits mean.
