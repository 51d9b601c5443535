function build(library)
%BUILD Compiles the gateway with MEX, and puts it and a copy of libmanynets into this package.
%   manynets.build(LIBRARY) takes the library's file, or the folder that it was built or installed
%   in. Without that it takes the variable MANYNETS_LIBRARY, or else build/library in the checkout.
package = fileparts(mfilename('fullpath'));
binding = fileparts(package);
if nargin < 1
    library = getenv('MANYNETS_LIBRARY');
end
if isempty(library)
    library = fullfile(binding, '..', '..', 'build', 'library');
end
name = libraryName();
library = findLibrary(char(library), name);

% MATLAB and Octave spell most flags of mex differently, and quote paths differently. With copies of
% all files in the current folder it needs neither. The first source names the result.
scratch = tempname();
mkdir(scratch);
home = pwd();
cleanup = onCleanup(@() leave(scratch, home));
copy(library, fullfile(scratch, name));
copy(fullfile(binding, '..', '..', 'src', 'c', 'include', 'manynets.h'), fullfile(scratch, 'manynets.h'));
cd(fullfile(binding, 'src'));
files = dir('*.*pp');
for file = {files.name}
    copy(fullfile(binding, 'src', file{1}), fullfile(scratch, file{1}));
end
cd(scratch);
files = dir('*.cpp');
args = [{'gateway.cpp'}, setdiff({files.name}, {'gateway.cpp'})];
if ispc()
    % A newer Visual C++ makes mutexes that the older runtime within MATLAB cannot lock.
    args{end + 1} = '-D_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR';
elseif ~ismac()
    args = [args, {'-ldl'}, ownRuntime()];
end
mex(args{:});

for file = {['gateway.' mexext()], name}
    copy(fullfile(scratch, file{1}), fullfile(package, '+internal', file{1}));
end
rehash();
end

function flags = ownRuntime()
% MATLAB brings a libstdc++ that may be older than the compiler's, so the gateway carries its own.
% MATLAB's mex names -lstdc++ itself, which -static-libstdc++ would not override, and hides every
% symbol but the gateway's. Octave's does neither.
[~, archive] = system('g++ -print-file-name=libstdc++.a');
if ~isfile(strtrim(archive))
    warning('manynets:runtime', ['manynets: g++ has no libstdc++.a. If the gateway then lacks a ' ...
        'GLIBCXX version, install it (libstdc++-static on Fedora and RHEL) and build again']);
    flags = {};
elseif exist('OCTAVE_VERSION', 'builtin')
    manynets.internal.writeFile('exports.map', uint8('{ global: mexFunction; local: *; };'));
    flags = {'-l:libstdc++.a', '-Wl,--version-script=exports.map'};
else
    flags = {'LINKLIBS=-l:libstdc++.a $LINKLIBS'};
end
end

function name = libraryName()
if ispc()
    name = 'libmanynets.dll';
elseif ismac()
    name = 'libmanynets.dylib';
else
    name = 'libmanynets.so';
end
end

function path = findLibrary(place, name)
for candidate = {place, fullfile(place, name), fullfile(place, 'lib', name), ...
        fullfile(place, 'lib64', name), fullfile(place, 'bin', name)}
    path = candidate{1};
    if isfile(path)
        return
    end
end
error('manynets:library', ...
    'manynets: there is no %s at %s: build it with ./run library, or give its path', name, place);
end

function copy(from, to)
% Unlike copyfile, this follows links and takes any character in a path.
manynets.internal.writeFile(to, manynets.internal.readFile(from));
end

function leave(scratch, home)
cd(home);
delete(fullfile(scratch, '*'));
rmdir(scratch);
end
