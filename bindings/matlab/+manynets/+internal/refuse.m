function refuse(field, value, rule)
% Raises the error for a wrong argument, in the library's form.
if isa(value, 'string') && isscalar(value)
    value = char(value);
end
if ischar(value) && isrow(value)
    shown = ['''' value ''''];
elseif isnumeric(value) && isscalar(value)
    shown = num2str(value);
else
    shown = ['a ' class(value)];
end
error('manynets:usage', 'manynets: %s is %s, but %s', field, shown, rule);
end
