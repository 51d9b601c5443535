function probabilities = classProbabilities(logits, loss)
%CLASSPROBABILITIES The probabilities for a matrix of logits, or for a cell array of them.
%   LOSS is the one that trained them: 'SoftmaxCrossEntropy' or 'BinaryCrossEntropy'.
probabilities = manynets.internal.classes('class_probabilities', logits, loss);
end
