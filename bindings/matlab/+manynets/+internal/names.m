function list = names(group)
% The options that several calls take.
switch group
    case 'fleet'
        list = {'Seed', 'FirstId', 'Precision'};
    case 'table'
        list = {'Weights', 'Lengths'};
    case 'settings'
        list = {'LearningRate', 'Beta1', 'Beta2', 'Epsilon', 'WeightDecay', 'Momentum', ...
            'ClipNorm', 'Dropout', 'L1', 'GroupLasso', 'Frozen', 'Anchor', 'Pull', ...
            'Warmup', 'Cosine', 'CosineFloor', 'StepEvery', 'StepFactor', 'PlateauFactor', ...
            'PlateauPatience', 'PlateauThreshold', 'PlateauFloor', 'Unit'};
    case 'trainer'
        list = [{'Loss', 'Delta', 'Levels', 'Optimizer'}, manynets.internal.names('settings')];
    case 'fit'
        list = {'View', 'Epochs', 'BatchSize', 'Shuffle', 'Threads', 'Layout', 'Progress', ...
            'Standardize', 'Split', 'Patience', 'Tolerance', 'EpochLimit', 'History', ...
            'OnEpoch', 'ThreadsPerModel', 'Sharing', 'AverageEvery'};
end
end
