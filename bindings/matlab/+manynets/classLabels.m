function labels = classLabels(logits, loss)
%CLASSLABELS The likeliest labels for a matrix of logits, or for a cell array of them.
%   For the LOSS 'SoftmaxCrossEntropy' they are classes from 1, and for 'BinaryCrossEntropy' 0 or 1.
labels = manynets.internal.classes('class_labels', logits, loss);
end
