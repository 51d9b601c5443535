function blocks = blocks_of(page)
% The MATLAB code of a page of the manual, block by block.
text = fileread(fullfile(fileparts(mfilename('fullpath')), '..', '..', 'docs', page));
blocks = regexp(text, '```matlab\n(.*?)```', 'tokens');
blocks = [blocks{:}];
end
