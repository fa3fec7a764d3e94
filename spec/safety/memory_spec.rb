# frozen_string_literal: true

RSpec.describe Gpuarr, "short of memory" do
  include Scripts

  let(:limited) { { "GPUARR_MEMORY_LIMIT" => "32M" } }

  it "leaves every array as it was, whichever allocation fails, and works again once there is room" do
    script = <<~RUBY
      calls = [-> a { a.sort[0] }, -> a { a.sort_index[0] }, -> a { a.cumsum[-1] }, -> a { (a > 3).where.size },
               -> a { a.transpose.dup.evaluate[1] }, -> a { a.dot(a[true, 0..9]).sum }, -> a { a.median },
               -> a { a.inplace.sort[-1] }, -> a { (a[1.., true] = a[0..-2, true]) && a.sum },
               -> a { (a[a > 3] = a[a > 3] * 2) && a.sum }, -> a { a.flatten.bincount.sum }]
      fresh = -> { (Int32.new(512, 512).seq % 7).evaluate }
      contents = fresh.call.to_binary
      p(calls.map do |call|
        answer = call.call(fresh.call)
        a = fresh.call
        ballast = []
        [1 << 20, 1 << 17].each { |size| (loop { ballast << Int8.new(size).seq.evaluate } rescue nil) }
        begin
          got = call.call(a)
        rescue OutOfMemoryError
          ballast.pop(3).each(&:free)
          Gpuarr.with_device(:cpu) { a.to_binary == contents } ? retry : abort("changed")
        end
        ballast.each(&:free)
        got == answer
      end.uniq)
    RUBY
    expect(output_of(script, limited)).to eq "[true]\n"
  end

  it "fits loops whose garbage and deferred work are far larger than the limit" do
    script = <<~RUBY
      base = DFloat.ones(1 << 18).evaluate
      total = DFloat.zeros(1 << 18)
      means = Array.new(100) { |i| (base + i).evaluate.tap { total += _1 }.reshape(512, 512).mean(axis: 0) }
      p [total[-1], means.sum { _1[0] }]
    RUBY
    expect(output_of(script, limited)).to eq "[5050.0, 5050.0]\n"
  end

  it "reuses a dead array's memory after GC.start, even one that Ruby had swept by itself before" do
    script = <<~RUBY
      Thread.new { Int8.new(1 << 24).seq.evaluate && nil }.join
      3.times { GC.count.then { |count| Object.new while GC.count == count } }
      Gpuarr.stats
      GC.start
      p Gpuarr.stats[:host_bytes] < 1 << 20
    RUBY
    expect(output_of(script, "GPUARR_DEVICE" => "cpu")).to eq "true\n"
  end

  it "lets dead arrays go after GC.start, even if Ruby collects again before the next call" do
    script = <<~RUBY
      Thread.new { Array.new(5) { Int8.new(1 << 22).seq.evaluate } && nil }.join
      GC.start
      GC.count.then { |count| Object.new while GC.count == count }
      p Gpuarr.stats[:host_bytes] < 1 << 20
    RUBY
    expect(output_of(script, "GPUARR_DEVICE" => "cpu")).to eq "true\n"
  end

  it "raises when the system refuses memory, and goes on", :procfs do
    script = <<~RUBY
      MemoryCap.allow(1 << 30)
      puts((Int8.new(1 << 31).seq.evaluate rescue $!.message))
      p Int8.ones(1 << 20).evaluate.sum
    RUBY
    expect(output_of(script, "GPUARR_DEVICE" => "cpu"))
      .to match(/2147483648 bytes requested with \d+ in use.*\n1048576/)
  end

  it "raises when the driver refuses memory, and goes on" do
    script = "kept = Int8.cast([5] * 100); puts((Int8.ones(1 << 24).evaluate rescue $!.message)); p kept[0]"
    expect(output_of(script, fake_cuda(GPUARR_DEVICE: "cuda", FAKE_LARGEST: "1000000")))
      .to match(/cuda.*16777216 bytes requested with 100 in use.*\n5\n/)
  end

  it "hands memory back to the system on trim", :procfs do
    script = <<~RUBY
      Array.new(4) { Int8.new(32 << 20).seq.evaluate }.each(&:free)
      pooled = MemoryCap.bytes("VmRSS")
      Gpuarr.trim
      p pooled - MemoryCap.bytes("VmRSS") > 100 << 20
    RUBY
    expect(output_of(script, "GPUARR_DEVICE" => "cpu")).to eq "true\n"
  end

  describe "an array that was never filled" do
    let(:size) { 40_000 }

    # Leaves the pool full of blocks of the right size.
    before { Array.new(4) { (Gpuarr::Int32.new(size).seq + 77).evaluate }.each(&:free) }

    it "cannot be read" do
      reads = %i[to_a to_binary sum sort cumsum marshal_dump].map(&:to_proc) +
              [->(a) { a[0] }, ->(a) { a[[1, 2]].to_a }, ->(a) { (a + 1).to_a }, ->(a) { a.dup.to_a }]
      reads.each { |read| expect { read.call(Gpuarr::Int32.new(size)) }.to raise_error(RuntimeError, /never filled/) }
    end

    {
      "an element" => ->(a) { a[5] = 1 }, "a slice" => ->(a) { a[5..5] = 1 }, "an index array" => ->(a) { a[[5]] = 1 },
      "a mask" => ->(a) { a[Gpuarr::Int32.new(a.size).seq.eq(5)] = 1 }, "a short list" => ->(a) { a.store([0, 1]) },
      "an element after allocate" => ->(a) { a.allocate[5] = 1 },
      "an element after free" => ->(a) { a.seq.evaluate.tap(&:free)[5] = 1 }
    }.each do |part, write|
      it "is zero apart from #{part}" do
        expect(Gpuarr::Int32.new(size).tap(&write).to_a.tally).to eq(0 => size - 1, 1 => 1)
      end
    end
  end
end
