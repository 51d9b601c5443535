info = ManyNets.library_info()
@test info.version == pkgversion(ManyNets)
@test !isempty(info.instruction_set)
VERSION >= v"1.11" && @test isempty(Docs.undocumented_names(ManyNets))
@test isempty(detect_ambiguities(ManyNets))

@testset "the search" begin
    # A checkout of its own, where the library can be put and taken away.
    checkout = mktempdir(SCRATCH)
    name = basename(info.path)
    name = name[1:findfirst('.', name)] * ManyNets.Libdl.dlext
    mkpath(joinpath(checkout, "bindings", "julia"))
    cp(joinpath(pkgdir(ManyNets), "src"), joinpath(checkout, "bindings", "julia", "src"))
    built, system, named = (joinpath(mkpath(joinpath(checkout, folder)), name)
                            for folder in ("build/library", "system", "named"))
    script = """
        import Libdl
        include(raw"$checkout/bindings/julia/src/ManyNets.jl")
        function look()
            try
                println(Libdl.dlpath(ManyNets.open_library()))
            catch error
                println(first(eachline(IOBuffer(error.msg))))
            end
        end
        look()
        for path in $(repr([system, built]))
            cp($(repr(info.path)), path; follow_symlinks=true)
            look()
        end
        ENV["MANYNETS_LIBRARY"] = $(repr(named))
        look()
        cp($(repr(info.path)), $(repr(named)); follow_symlinks=true)
        look()
        """
    command = addenv(julia(`--compile=min -e $script`), "MANYNETS_LIBRARY" => nothing,
        "LD_LIBRARY_PATH" => dirname(system))
    lines = readlines(command)
    installed = isfile(lines[1]) # on this machine's own search path
    @test occursin(r"./run library.*MANYNETS_LIBRARY", lines[1]) skip = installed
    @test lines[2] == system skip = installed
    @test lines[3] == built
    @test occursin("cannot use $named. MANYNETS_LIBRARY names it", lines[4])
    @test lines[5] == named
end
