# frozen_string_literal: true

# What the system says of a process's memory, and a limit on it.
module MemoryCap
  module_function

  def bytes(field) = File.read("/proc/self/status")[/#{field}:\s+(\d+)/, 1].to_i << 10

  # Makes the system refuse more than this much beyond the address space that allocators have reserved so far.
  def allow(more) = Process.setrlimit(:DATA, bytes("VmData") + more)
end
