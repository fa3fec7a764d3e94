# frozen_string_literal: true

# The other tasks are in rakelib/; `rake --tasks` lists them all.

# Naming any Ruby but the system's makes cargo rebuild the binding when the version changes.
ENV["RUBY"] = RbConfig.ruby unless RbConfig::CONFIG["prefix"] == "/usr"

# Gives the path of the library.
def build_extension(env = {})
  sh env, "cargo", "build", "--release", "--package", "gpuarr", verbose: false
  File.join(ENV.fetch("CARGO_TARGET_DIR", "target"), "release/libgpuarr.so")
end

desc "Compile, test and lint"
task default: %i[test lint]

desc "Build the extension into lib/gpuarr/"
task :compile do
  built = build_extension
  library = "lib/gpuarr/gpuarr.so"
  next if File.exist?(library) && identical?(built, library)

  # Writing over a library would crash the processes that have it loaded; renaming does not.
  staged = "lib/gpuarr/staged-#{Process.pid}.so"
  cp built, staged, verbose: false
  File.rename(staged, library)
end

# For tasks that must also run on a machine that has the extension but no Rust.
task(:built) { Rake::Task[:compile].invoke unless File.exist?("lib/gpuarr/gpuarr.so") }
