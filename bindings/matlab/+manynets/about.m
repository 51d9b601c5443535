function info = about()
%ABOUT The library's Version, and the InstructionSet that it chose for this CPU.
info = manynets.internal.gateway('about');
end
