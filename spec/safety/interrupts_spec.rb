# frozen_string_literal: true

require "timeout"

# The work here would take hours, so that an example ends only if the interrupt gets through.
RSpec.describe Gpuarr, "during long work" do
  include Scripts

  let(:cpu) { { "GPUARR_DEVICE" => "cpu" } }
  # For work that must end, but not before several signals have come, however many cores there are.
  let(:two_cores) { cpu.merge("GPUARR_THREADS" => "2") }
  let(:endless) { "NMath.sin(DFloat.new(1 << 44).seq).sum" }

  it "lets other threads run" do
    script = "worker = Thread.new { #{endless} }; 20.times { sleep 0.005 }; p worker.status; worker.kill.join"
    expect(output_of(script, cpu)).to eq %("sleep"\n)
  end

  it "lets other threads run while it waits for the GPU, and Timeout end the wait" do
    script = <<~RUBY
      require "timeout"
      a = Int32[1, 2]
      ENV["FAKE_QUERY"] = "600"
      p((Timeout.timeout(0.05) { a.sum } rescue $!.class))
      ENV.delete("FAKE_QUERY")
      p a.to_a
    RUBY
    expect(output_of(script, fake_cuda(GPUARR_DEVICE: "cuda"))).to eq "Timeout::Error\n[1, 2]\n"
  end

  it "lets Ctrl-C through, also after many signals that raised nothing" do
    script = <<~RUBY
      trap(:USR1) {}
      trap(:INT, "DEFAULT")
      [0, 30].each do |signals|
        Thread.new { [*[:USR1] * signals, :INT].each { sleep(0.005) && Process.kill(_1, $$) } }
        #{endless}
      rescue Interrupt
        p Int32[1, 2].sum
      end
    RUBY
    expect(output_of(script, cpu)).to eq "3\n3\n"
  end

  it "lets a signal through after the only other thread has ended" do
    script = "Thread.new { sleep(0.1) && Process.kill(:TERM, $$) }; #{endless}"
    expect(output_of(script, cpu)).to match(/\Apid \d+ SIGTERM/)
  end

  it "starts again only once under a stream of signals" do
    script = <<~RUBY
      signals = 0
      trap(:USR1) { signals += 1 }
      Thread.new { loop { sleep(0.001) && Process.kill(:USR1, $$) } }
      p (Int64.new(1_000_000_000).seq % 4).sum, signals > 5, Gpuarr.stats[:launches]
    RUBY
    expect(output_of(script, two_cores)).to eq "1500000000\ntrue\n2\n"
  end

  ["Int32[1, 2].sum", "Thread.new { Int32[1, 2].sum }.value", "Process.wait(fork { exit! }) && 3"].each do |use|
    it "lets a trap handler run #{use}, and still finishes" do
      script = <<~RUBY
        answers = []
        trap(:USR1) { answers << (#{use}) }
        Thread.new { loop { sleep(0.01) && Process.kill(:USR1, $$) } }
        p (Int64.new(500_000_000).seq % 4).sum, answers.uniq
      RUBY
      expect(output_of(script, two_cores)).to eq "750000000\n[3]\n"
    end
  end

  it "gives way to a trap handler that needs the engine, after signals that raised nothing" do
    script = <<~RUBY
      trap(:USR1) {}
      trap(:TERM) { p(Int32[1, 2].sum) && exit }
      Thread.new { [*[:USR1] * 30, :TERM].each { sleep(0.005) && Process.kill(_1, $$) } }
      #{endless}
    RUBY
    expect(output_of(script, cpu)).to eq "3\n"
  end

  it "keeps the stack of a working Fiber that a trap handler has left for good" do
    script = <<~RUBY
      signals = 0
      trap(:USR1) { Fiber.yield if (signals += 1) == 5 }
      Thread.new { 5.times { |sent| sleep(0.02) && Process.kill(:USR1, $$) && (Thread.pass while signals == sent) } }
      [Fiber.new { #{endless} }].each(&:resume).clear
      sleep 0.01
      5.times { GC.start }
      p ObjectSpace.each_object(Fiber).count { _1 != Fiber.current }, Int32[1, 2].sum
    RUBY
    expect(output_of(script, cpu)).to eq "1\n3\n"
  end

  it "lets a trap handler be the first to print, save or use a helper" do
    script = <<~RUBY
      require "stringio"
      trap(:USR1) { p Gpuarr.load(Gpuarr.save(StringIO.new, Int32.parse("2 1 2").unique).tap(&:rewind)) }
      Process.kill(:USR1, $$)
    RUBY
    expect(output_of(script, cpu)).to eq "Gpuarr::Int32#shape=[2]\n[1, 2]\n"
  end

  it "lets Timeout stop a write of any length, which then has changed nothing" do
    script = <<~RUBY
      require "timeout"
      a = Int32.zeros(2, 2).evaluate
      same = Int32.zeros(1 << 22).evaluate
      p((Timeout.timeout(0.1) { a[same, same] = 1 } rescue $!.class), a.sum)
    RUBY
    expect(output_of(script, cpu)).to eq "Timeout::Error\n0\n"
  end

  it "makes a long write in a copy, which views and foreign pointers then see" do
    script = <<~RUBY
      require "fiddle"
      same = Int32.ones(1 << 14).evaluate
      a, pinned = Array.new(2) { Int32[[1, 2], [3, 4]] }
      row, pointer = a[1, true], Fiddle::MemoryView.new(pinned)
      [a, pinned].each { _1[same, same[...8192]] = 9 }
      p a.to_a, row.to_a, pointer[1, 1]
      pointer.release
    RUBY
    expect(output_of(script, cpu)).to eq "[[1, 2], [3, 9]]\n[3, 9]\n9\n"
  end

  it "gives the same values when a long loop or swap goes to a copy" do
    script = <<~RUBY
      slow = -> x { 6.times.reduce(x) { |value, _| NMath.sin(value) } }
      a, source = Array.new(2) { DFloat.new(16_000_000).seq.evaluate }
      want, before = slow.call(source[-3..]).to_a, Gpuarr.stats[:bytes_allocated]
      a[1..] = slow.call(source[1..])
      p [(Gpuarr.stats[:bytes_allocated] - before) / a.byte_size, a[-3..].to_a == want, a[0]]

      b, c = [1, 2].map { Int8.new(40_000_000).fill(_1) }
      b[Int32.new(b.size - 1).seq].swap!(c[1..])
      p [b[-2..].to_a, c[..1].to_a]
    RUBY
    expect(output_of(script, cpu.merge("GPUARR_THREADS" => "1")))
      .to eq "[1, true, 0.0]\n[[2, 1], [2, 1]]\n"
  end

  it "finishes where the caller has put interrupts off" do
    script = <<~RUBY
      Thread.handle_interrupt(Object => :never) do
        Thread.current.raise(SystemExit)
        p (Int64.new(100_000_000).seq % 4).sum
      end
    RUBY
    expect(output_of(script, cpu)).to eq "150000000\n"
  end

  it "lets Timeout stop a thread that waits for its turn" do
    script = <<~RUBY
      require "timeout"
      worker = Thread.new { #{endless} }
      Thread.pass until worker.status == "sleep"
      p((Timeout.timeout(0.05) { loop { Int32[1].sum } } rescue $!.class))
    RUBY
    expect(output_of(script, cpu)).to eq "Timeout::Error\n"
  end

  {
    "in-place arithmetic" => ->(a) { (a.inplace + 1).evaluate },
    "a write to a view" => ->(a) { a[1..] += 1 },
    "a scatter" => ->(a) { a[Gpuarr::Int32.new(a.size - 1).seq(1)] = a[-1] + 1 },
    "a sort in place" => ->(a) { a.inplace.sort }
  }.each do |name, write|
    it "does #{name} wholly or not at all" do
      a = Gpuarr::Int32.zeros(1 << 21).evaluate
      [0.001, 0.003, 0.01, 0.02].each do |seconds|
        expect { Timeout.timeout(seconds) { loop { write.call(a) } } }.to raise_error(Timeout::Error)
        expect(a[1..].ptp).to eq 0
      end
    end
  end
end
