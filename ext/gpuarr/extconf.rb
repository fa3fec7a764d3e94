# frozen_string_literal: true

# Writes a Makefile that calls cargo. RubyGems' own Cargo builder puts the library in a different place on each
# version of Ruby, and leaves its build tree behind.

require "rbconfig"
require "shellwords"

cargo = ENV.fetch("CARGO", "cargo")
unless system(cargo, "--version", out: File::NULL)
  abort "gpuarr is built with Rust, but `#{cargo}` does not run. Install Rust from https://rustup.rs and try again."
end

# A target folder that the user names is theirs to keep. A relative one would end up inside the installed gem.
shared = ENV.fetch("CARGO_TARGET_DIR", "")
target = File.absolute_path?(shared) ? shared : "cargo-build"

escape = ->(word) { word.shellescape.gsub("$", "$$") }
hint = "gpuarr did not build. If the error above names clang, install it (apt-get install libclang-dev)."

File.write("Makefile", <<~MAKE)
  sitearchdir = #{RbConfig::CONFIG["sitearchdir"]}

  gpuarr.so:
  \t@RUBY=#{escape[RbConfig.ruby]} #{escape[cargo]} build --release --locked --target-dir #{escape[target]} \\
  \t  --manifest-path #{escape[File.join(__dir__, "Cargo.toml")]} \\
  \t  || { rm -rf cargo-build; echo #{escape[hint]} >&2; exit 1; }
  \tcp #{escape[target]}/release/libgpuarr.so gpuarr.so
  \trm -rf cargo-build

  install: gpuarr.so
  \tmkdir -p "$(DESTDIR)$(sitearchdir)/gpuarr"
  \tmv gpuarr.so "$(DESTDIR)$(sitearchdir)/gpuarr/gpuarr.so"

  clean:
  \trm -rf cargo-build gpuarr.so

  .PHONY: install clean
MAKE
