# frozen_string_literal: true

require "gpuarr"
require_relative "../../support/memory_cap"

# What the long-running checks share.
module Endurance
  module_function

  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

  def duration(default) = Float(ENV.fetch("DURATION", default))

  def resident_mb = MemoryCap.bytes("VmRSS") >> 20

  # Repeats the block for so many seconds, and counts its turns.
  def repeat_for(seconds)
    deadline = now + seconds
    1.step do |turn|
      yield turn
      return turn if now > deadline
    end
  end

  def check(claim, holds)
    puts "#{holds ? "ok" : "FAILED"}: #{claim}"
    at_exit { exit false } unless holds
  end
end
$stdout.sync = true
