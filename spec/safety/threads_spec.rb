# frozen_string_literal: true

RSpec.describe Gpuarr::NArray, "among threads" do
  include Scripts

  let(:shared) { Gpuarr::Int64.new(1 << 20).seq.evaluate }

  # Keeps the engine busy with long calls while the block runs.
  def while_busy
    input = shared
    worker = Thread.new { loop { Gpuarr::NMath.sin(input).sum } }
    yield
  ensure
    worker.kill.join
  end

  it "lets a thread in while another never rests" do
    while_busy { expect(Array.new(10) { |i| Thread.pass || shared[i] }).to eq [*0...10] }
  end

  it "does other work while a thread is in a call that does not end" do
    script = <<~RUBY
      tiny, large = Int32[1, 2, 3], Int64.new(1 << 20).seq.evaluate
      endless = Thread.new { NMath.sin(DFloat.new(1 << 44).seq).sum }
      Thread.pass until endless.stop?
      tiny[1] = 7
      p [tiny[0], (tiny + 1).sum, (large * 2).max, large.sort[-1], Linalg.det(DFloat.eye(200)), endless.alive?]
    RUBY
    expect(output_of(script, "GPUARR_DEVICE" => "cpu")).to eq "[1, 14, 2097150, 1048575, 1.0, true]\n"
  end

  it "computes a value once for all the threads that wait for it" do
    pending = Gpuarr::NMath.sin(Gpuarr::DFloat.cast(shared).evaluate)
    cost = stats_of { expect(Array.new(6) { Thread.new { pending[5] } }.map(&:value).uniq).to eq [pending[5]] }

    expect(cost[:launches]).to be <= 1
  end

  it "loses no write to one part of an array while other threads read it and write other parts" do
    counts = Gpuarr::Int32.zeros(4, 300_000).evaluate
    add = ->(row) { 40.times { [counts.dup, counts[row, true].inplace + 1, counts[row, 0] += 1, counts.max] } }
    Array.new(4) { Thread.new(_1, &add) }.each(&:join)

    expect([counts[true, 0].to_a, counts[true, 1..].minmax]).to eq [[80] * 4, [40, 40]]
  end

  it "updates an indexed view in place while other threads read the array" do
    array = Gpuarr::DFloat.zeros(600_000).evaluate
    view = array[Gpuarr::Int32.new(200_000).seq * 3]
    writer = Thread.new { 150.times { view.inplace + 1 } }
    Array.new(2) { Thread.new { array.sum while writer.alive? } }.push(writer).each(&:join)

    expect(array[0..3].to_a).to eq [150, 0, 0, 150]
  end

  it "shows a reader all of a write or none of it" do
    target = Gpuarr::Int32.zeros(2, 1 << 20).evaluate
    writer = Thread.new { 1.upto(60) { target[0, true] = _1 } }
    spreads = []
    spreads << target[0, true].ptp while writer.alive?

    expect([spreads.uniq - [0], writer.join.then { target[0, -1] }]).to eq [[], 60]
  end

  it "gives each thread its own random numbers", fusion: :off do
    firsts = Array.new(4) { Thread.new { Array.new(10) { Gpuarr::DFloat.new(1 << 18).rand[0] } } }

    expect(firsts.flat_map(&:value).uniq.size).to eq 40
  end

  it "gives right answers to eight threads" do
    script = "load #{File.join(__dir__, "endurance/threads.rb").inspect}"
    expect(output_of(script, "DURATION" => "1")).to match(/\Aok: eight threads .* 0 wrong.*\n\z/)
  end

  it "is not disturbed by a Ractor that collects garbage, and refuses to be sent to one" do
    script = <<~RUBY
      Warning[:experimental] = false
      ractor = Ractor.new { 50.times { GC.start }; Ractor.receive }
      p Array.new(300) { |i| (Int32.ones(5000) * i).sum == 5000 * i }.uniq
      p((ractor.send(Int32[1], move: true) rescue $!.class))
    RUBY
    expect(output_of(script)).to eq "[true]\nRactor::Error\n"
  end

  it "is not disturbed by a Ractor that keeps asking for arrays" do
    script = <<~RUBY
      Warning[:experimental] = false
      ractor = Ractor.new { Array.new(100_000) { DFloat.allocate && (DFloat.new(3) rescue $!.class) }.uniq }
      a = DFloat[1, 2, 3]
      500_000.times { (a + a)[0..1] }
      p ractor.#{RUBY_VERSION < "4" ? "take" : "value"}
    RUBY
    expect(output_of(script)).to eq "[Ractor::UnsafeError]\n"
  end
end
