# frozen_string_literal: true

# The other tasks are in rakelib/; `rake --tasks` lists them all.

desc "Compile, test and lint"
task default: %i[test lint]

desc "Build the extension into lib/gpuarr/"
task :compile do
  # Naming any Ruby but the system's makes cargo rebuild the binding when the version changes.
  env = RbConfig::CONFIG["prefix"] == "/usr" ? {} : { "RUBY" => RbConfig.ruby }
  sh env, "cargo", "build", "--release", "--package", "gpuarr", verbose: false
  built = File.join(ENV.fetch("CARGO_TARGET_DIR", "target"), "release/libgpuarr.so")
  library = "lib/gpuarr/gpuarr.so"
  next if File.exist?(library) && identical?(built, library)

  # Writing over a library would crash the processes that have it loaded; renaming does not.
  staged = "lib/gpuarr/staged-#{Process.pid}.so"
  cp built, staged, verbose: false
  File.rename(staged, library)
end

# For tasks that must also run on a machine that has the extension but no Rust.
task(:built) { Rake::Task[:compile].invoke unless File.exist?("lib/gpuarr/gpuarr.so") }

desc "Build the source gem into pkg/"
task :build do
  mkdir_p "pkg"
  sh "gem", "build", "gpuarr.gemspec", "--output", "pkg/#{Gem::Specification.load("gpuarr.gemspec").file_name}"
end
