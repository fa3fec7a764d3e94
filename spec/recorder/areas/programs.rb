# frozen_string_literal: true

require_relative "../isolation"
require_relative "../program"

module Recorder
  Area.define("programs") do
    seeds = Array.new(1100) { int(0...(2**32)) }
    Isolation.new(fill_byte: 0x5a).map(seeds) { Program.new(_1).source }.grep(String).each { add(_1) }
  end
end
