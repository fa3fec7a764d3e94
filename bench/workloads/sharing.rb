# frozen_string_literal: true

require "json"

# The scenarios of `rake bench:sharing`, on the library XM. Each gives a Hash of figures.
module Scenarios
  module_function

  def ours? = XM.name == "Gpuarr"

  def gpu? = ours? && XM.device == :cuda

  def clock = Process.clock_gettime(Process::CLOCK_MONOTONIC, :float_millisecond)

  def timed = clock.then { |start| yield.then { clock - start } }

  def stored(array) = ours? ? array.evaluate : array

  def noise(*shape) = stored(XM::DFloat.new(*shape).rand)

  def summed = (gpu? ? noise(2**27).to_device(:cuda) : noise(2**23)).tap { |array| 5.times { array.sum } }

  def beside(work)
    other = Thread.new { loop(&work) }
    sleep 0.05
    yield
  ensure
    other.kill.join
  end

  def sums_beside_busy
    array = summed
    sums = -> { Array.new(5) { Thread.pass || timed { 30.times { array.sum } } }.sort[2] }
    { "30 sums alone, ms" => sums.call, "30 sums beside a busy thread, ms" => beside(-> {}, &sums) }
  end

  def sleeper
    array = summed
    long = noise(2**24)
    { "short sums" => -> { array.sum }, "long sorts" => -> { long.sort[1] } }.to_h do |name, work|
      work.call
      ["latest of 20 wakings beside #{name}, ms", beside(work) { Array.new(20) { timed { sleep 0.005 } - 5 }.max }]
    end
  end

  def small_beside_svd
    return {} unless ours?

    tiny = noise(8)
    matrix = noise(1000, 1000)
    beside(-> { XM.with_device(:cpu) { XM::Linalg.svd(matrix) } }) do
      { "slowest of 100 small calls beside an SVD, ms" =>
        Array.new(100) { sleep(0.003) && timed { tiny[0] + (tiny * 2).sum } }.max }
    end
  end

  def many_svds
    return {} unless ours?

    matrix = noise(80, 80).tap { XM::Linalg.svd(_1) }
    [1, 8].to_h do |count|
      time = timed { Array.new(count) { Thread.new { 400.times { XM::Linalg.svd(matrix) } } }.each(&:join) }
      ["SVDs of 80 by 80 per second, #{count} thread#{"s" if count > 1}", count * 400_000 / time]
    end
  end

  def peak_mb = File.read("/proc/self/status")[/VmHWM:\s*(\d+)/, 1].to_i / 1000

  # The host's memory, so the work stays there.
  def memory_of(name, &work)
    before = [peak_mb, GC.stat(:major_gc_count)]
    results = ours? ? XM.with_device(:cpu) { work.call.each(&:sum) } : work.call.each(&:sum)
    figures = { "#{name}: peak, MB" => peak_mb - before[0],
                "#{name}: full collections" => GC.stat(:major_gc_count) - before[1] }
    results.then { figures }
  end

  def freed_batches
    memory_of("12 means of freed batches") do
      Array.new(12) { noise(25_000, 1000).then { |batch| batch.mean(axis: 0).tap { batch.free } } }
    end
  end

  def copied_heads = memory_of("12 heads of batches") { Array.new(12) { noise(25_000, 1000)[0...5, true].dup } }

  def sliding_window
    memory_of("a window of 20 of 2,000 results") do
      2000.times.reduce([]) { |window, _| window.last(19) << (noise(250_000) - noise(250_000)) }
    end
  end

  def running_total
    memory_of("a total of 200 arrays") { [200.times.reduce(noise(2**21)) { |total, _| total + (noise(2**21) * 0.5) }] }
  end

  # Leaves this much of the GPU free, until standard input ends.
  def fill_gpu(free_mb)
    free = -> { Integer(`nvidia-smi --query-gpu=memory.free --format=csv,noheader,nounits --id=0`) << 20 }
    taken = Gpuarr.with_device(:cuda) do
      Gpuarr::UInt8.ones(1 << 20).evaluate
      Gpuarr::UInt8.ones(free.call - (free_mb * 1_000_000)).evaluate.tap { Gpuarr.synchronize }
    end
    $stdout.puts taken.size
    $stdout.flush
    $stdin.read
  end

  # Arrays of 400 MB that each take part in many steps.
  def relaxation(count, turns)
    arrays = Array.new(count) { XM::SFloat.new(100_000_000).fill(_1).evaluate }
    time = timed do
      turns.times { |turn| arrays[turn % count] = XM::NMath.sqrt((arrays[turn % count]**2) + 1).evaluate }
      XM.synchronize
    end
    wanted = Array.new(count) { Math.sqrt((_1**2) + (turns / count)) }
    abort "wrong result" unless arrays.zip(wanted).all? { |array, value| (array.max - value).abs < 1e-3 }
    { "#{count} arrays of 400 MB, ms a step" => time / turns,
      "#{count} arrays: moved, GB" => XM.stats[:bytes_transferred] / 1e9 }
  end

  def three_arrays = relaxation(3, 150)

  def thrice_the_room = relaxation(13, 130)
end
