function X = wave(rows, columns, period)
% Data that twin.cpp can make too.
X = sin(rows(:) * (1:columns) / period);
end
