# frozen_string_literal: true

# Loads the engine. A library fits one minor version of Ruby, so a precompiled gem has a folder for each.

minor = RUBY_VERSION[/\A\d+\.\d+/]
precompiled = Dir.glob("[0-9]*", base: __dir__)

if precompiled.empty?
  require "gpuarr/gpuarr"
elsif precompiled.include?(minor)
  require_relative "#{minor}/gpuarr"
else
  raise LoadError, "this gpuarr gem was precompiled for Ruby #{precompiled.join(" and ")}, not #{minor}: " \
                   "uninstall it, and install the source gem"
end
